"""Recordings of any format -> the times of their camera frames, and any one frame on demand."""
