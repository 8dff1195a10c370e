"""The trajectory follower, its guards and the arm node."""
