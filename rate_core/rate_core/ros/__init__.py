"""What every node shares. Only `environment` works without `rclpy`."""
