"""`rate benchmark`: many policies on many tasks, from collecting to the table."""
