"""git, processes, files and the terminal, each written once."""
