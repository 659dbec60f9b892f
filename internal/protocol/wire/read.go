package wire

// DefersFaults reports whether a bad file must fail its own task, and not the SURVEY.
func (r *Read) DefersFaults() bool { return r.GetAllowsGaps() || r.GetKeepsGoing() }
