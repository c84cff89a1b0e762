"""OS::Swift::Container, and the places in Swift through which guests signal and poll."""
