"""What is asked: each family of cases."""
