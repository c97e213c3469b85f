"""Plain data that every other package shares: cases, operations, outcomes and clauses."""
