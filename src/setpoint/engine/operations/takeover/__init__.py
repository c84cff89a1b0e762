"""Takes over a stack as Heat's database has it, whatever its status. It stores all of it or nothing."""
