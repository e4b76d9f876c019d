"""The runner of a plan. core/schedule.py says what comes next, and the steps that take time run as jobs in threads."""
