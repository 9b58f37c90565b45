package sim

// SetCredit replaces the credit for diagnoses that a run starts with.
func SetCredit(config *Config, credit int) { config.extraCredit = credit - startingCredit }
