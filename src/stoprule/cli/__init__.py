"""The command line: one thin file for each verb. `common`, `terms`, `views` and `progress` serve them."""
