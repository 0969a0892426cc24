"""SSH into jobs, and the admins whom no limit may shut out."""
