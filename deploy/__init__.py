"""What `make deploy` and its neighbours run. None of it is in the package."""
