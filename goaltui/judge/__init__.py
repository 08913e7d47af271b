"""What stands between a claim and ✓: checks, the test guard, evidence and the judge."""
