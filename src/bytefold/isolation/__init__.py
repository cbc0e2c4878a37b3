"""Runs what an untrusted file steers in a process of its own, to bound its time and memory."""
