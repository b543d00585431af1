"""Results to publish: rates, comparisons, and the page and tables that show them."""
