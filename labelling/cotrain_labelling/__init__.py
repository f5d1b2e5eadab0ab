"""Labels a user's data: `TextLabeller`, its estimates, the advisor, and the file that it writes."""
