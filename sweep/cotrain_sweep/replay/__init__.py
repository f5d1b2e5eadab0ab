"""What lies behind `explain`: runs one stored run again, and looks inside it."""
