package gitlab

import "context"

func (c *client) OutsideChecks(context.Context, string) ([]string, error) { return nil, nil }
