"""`python -m toyblocks_ros` is the `toyblocks` command."""

from toyblocks_ros.cli.main import main

if __name__ == "__main__":
    main()
