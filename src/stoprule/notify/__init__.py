"""Telling a person. Notes are queued in the store and sent by a detached process."""
