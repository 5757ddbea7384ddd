"""What each API process keeps in memory."""
