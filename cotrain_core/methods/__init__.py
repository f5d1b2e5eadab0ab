"""From the names and settings that a user gives to a task that an algorithm can run."""
