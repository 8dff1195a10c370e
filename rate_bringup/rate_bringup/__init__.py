"""Task files, the bundled policies, launch files and the rate command."""
