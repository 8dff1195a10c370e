"""Task files, the bundled policy, launch files and the rate command."""
