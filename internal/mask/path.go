package mask

import "strconv"

// At returns the texts of the values at paths, where a list's index is written in decimal.
// They are the secrets of a stored revision, known without a key.
func At(values map[string]any, paths [][]string) []string {
	var texts []string
	for _, path := range paths {
		value, _ := locate(values, path)
		if text, ok := scalarText(value); ok {
			texts = append(texts, text)
		}
	}
	return texts
}

// replaceAt puts Hidden in place of the value at path, if there is one.
func replaceAt(root any, path []string) {
	if value, set := locate(root, path); value != nil && set != nil {
		set(Hidden)
	}
}

// locate returns the value at path, or nil, and a function that replaces it.
func locate(value any, path []string) (_ any, set func(any)) {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			value, set = parent[step], func(v any) { parent[step] = v }
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil, nil
			}
			value, set = parent[i], func(v any) { parent[i] = v }
		default:
			return nil, nil
		}
	}
	return value, set
}
