"""Making one case from another, for diagnoses and for the rules that deviations follow."""
