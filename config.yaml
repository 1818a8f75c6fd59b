input: demo
output: results
