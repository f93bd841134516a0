"""From what the user gives to Arrow tables, or to blocks of numbers."""
