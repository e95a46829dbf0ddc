"""The pages about contracts in production: violations, samples and health."""
