"""What a sweep's TOML file may say."""
