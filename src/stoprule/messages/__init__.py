"""What agents and people are told. Nothing here reads as an approval or suggests a way round a denial."""
