"""The command line: one thin file for each verb, and a few that the verbs share."""
