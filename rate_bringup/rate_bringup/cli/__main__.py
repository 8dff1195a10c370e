from rate_bringup.cli import main

if __name__ == "__main__":
    main()
