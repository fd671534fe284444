"""Ring 3's decisions: who agrees, which side weighs more, and what may be released."""
