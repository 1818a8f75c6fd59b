"""From a feature table to honest scores: `learning` fits inside each fold, `scoring` measures the result."""
