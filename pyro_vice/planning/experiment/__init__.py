"""From trial lists to a static site that runs the experiment. `page/` holds its files."""
