"""The largest inputs that stoprule takes. Past them the CLI refuses, and the hook logs a fault and holds nothing."""

MB = 1024 * 1024

PAYLOAD = 16 * MB
REPORT = 2 * MB
CONFIG = MB // 4
PLAN = MB
JSON_PLAN = 10 * MB  # Task Master keeps every tag, subtask and progress note in one file
INSTRUCTIONS = 2 * MB
HOST_LINE = MB  # the runner skips a longer line of a host's output
SETTINGS = 4 * MB
