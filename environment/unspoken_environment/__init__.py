"""Problems, their exact solutions, the routing of messages and the regret account."""
