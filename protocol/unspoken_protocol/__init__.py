"""What all roles agree on: seats, messages, their encoding, tickets, links, random streams."""
