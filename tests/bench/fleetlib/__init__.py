"""A fleet of thousands of hosts, made quickly enough to have weeks behind it."""
