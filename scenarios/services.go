package scenarios

func (s *Scenario) isReplica(*jobKind) bool { return false }
