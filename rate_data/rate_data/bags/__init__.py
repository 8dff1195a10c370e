"""Writing and reading rosbag2 bags, with no need of ROS."""
