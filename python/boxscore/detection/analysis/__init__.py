"""What lies behind a result: its noise, its errors, and how it fares at a threshold of score."""
