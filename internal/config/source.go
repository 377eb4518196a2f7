package config

// Source returns the name of the file that the node is in, or "" for the zero Node.
func (n Node) Source() string { return n.finding("", nil).File }
