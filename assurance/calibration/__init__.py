"""Choose the threshold of `claim_support` from evidence. docs/calibration.md gives the method."""
