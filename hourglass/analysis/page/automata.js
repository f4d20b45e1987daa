const automatonView = () => null;
