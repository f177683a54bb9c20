"""From what the user gives to one functional graph, and its state."""
