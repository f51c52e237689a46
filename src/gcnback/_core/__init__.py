"""The compiler and the simulator. Private: nothing here is promised to stay."""
