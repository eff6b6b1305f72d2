"""One module for each command. To add one, write its module and list it in cli/dispatch.py."""
