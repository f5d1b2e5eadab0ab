"""What every package needs: errors, notes, ids, and the checks and escapes of what users type."""
