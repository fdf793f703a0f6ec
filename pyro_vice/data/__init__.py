"""What a judgment is: its task, its one form, and its splits. No files."""
