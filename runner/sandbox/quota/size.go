package quota

// ReadSize reads a variable that holds a size as the limits do: 0 if it is empty, and Unlimited if it is off.
func ReadSize(name, text string) (int64, error) { return read(name, text, parseSize) }
